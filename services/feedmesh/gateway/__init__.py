"""The HTTP gateway: a JSON API over the public RPCs, which acts as the user that a JWT identifies."""
