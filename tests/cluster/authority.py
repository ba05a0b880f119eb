"""Creates a temporary certificate authority, and one certificate for 127.0.0.1 for both client and server."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def issue_certificates(output_directory):
    """Returns the paths of the CA certificate, the leaf certificate and the leaf's key."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    key_usage = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    ca = _create_certificate("authority", ca_key, ca_key, x509.BasicConstraints(True, None), key_usage)
    leaf = _create_certificate(
        "leaf", key, ca_key, x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    )
    files = {
        output_directory / "ca.pem": ca.public_bytes(Encoding.PEM),
        output_directory / "cert.pem": leaf.public_bytes(Encoding.PEM),
        output_directory / "key.pem": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
    }
    for path, content in files.items():
        path.write_bytes(content)
    return list(files)


def _create_certificate(subject, key, ca_key, *extensions):
    now = datetime.now(UTC)
    issuer, subject = (x509.Name.from_rfc4514_string(f"CN={name}") for name in ("authority", subject))
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
    )
    builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    builder = builder.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), False)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=not isinstance(extension, x509.SubjectAlternativeName))
    return builder.sign(ca_key, SHA256())
