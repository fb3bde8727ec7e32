"""What is kept of a token, in place of the token."""

import hashlib

TAG = slice(8)  # of its hash: enough to tell one person's tokens apart, and no secret


def token_hash(token: str) -> str:
    """A token is 192 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def tag_of(token: str) -> str:
    return token_hash(token)[TAG]
