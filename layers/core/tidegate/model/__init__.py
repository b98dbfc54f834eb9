"""The data that is stored or passed between processes. Plain frozen dataclasses, no I/O."""
