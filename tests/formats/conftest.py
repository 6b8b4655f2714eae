from tests.listening import listener

__all__ = ["listener"]
