"""Local mode: the real stack, on an emulator. All that makes up for the emulator is here."""
