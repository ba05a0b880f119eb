from feedmesh.rpc.settings import Settings


class ServiceSettings(Settings):
    """The profile service has no service-specific settings."""
