"""What the stack listens to outside itself."""

from dataclasses import dataclass

from tidegate.model import codec


@dataclass(frozen=True, kw_only=True)
class EventPattern:
    """One EventBridge rule, however many watchers and sensors name it."""

    # JSON with sorted keys.
    pattern: str
    bus: str = "default"

    @property
    def id(self) -> str:
        return codec.digest(f"{self.bus}#{self.pattern}".encode())[:16]
