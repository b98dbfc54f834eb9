"""The sizes in which Fargate runs a task: CPU in units, 1,024 to a vCPU, and memory in MiB."""

from tidegate.errors import Invalid

UNITS_PER_CPU = 1024
_GIB = 1024

_MEMORY_BY_CPU = {
    256: (512, _GIB, 2 * _GIB),
    512: range(_GIB, 4 * _GIB + 1, _GIB),
    1024: range(2 * _GIB, 8 * _GIB + 1, _GIB),
    2048: range(4 * _GIB, 16 * _GIB + 1, _GIB),
    4096: range(8 * _GIB, 30 * _GIB + 1, _GIB),
    8192: range(16 * _GIB, 60 * _GIB + 1, 4 * _GIB),
    16384: range(32 * _GIB, 120 * _GIB + 1, 8 * _GIB),
}


def fargate_size(cpus: float, memory: float) -> tuple[int, int]:
    """The smallest with at least this many vCPUs and MiB."""
    sizes = [(units, each) for units, choices in _MEMORY_BY_CPU.items() for each in choices]
    for units, offered in sizes:
        if units >= cpus * UNITS_PER_CPU and offered >= memory:
            return units, offered
    units, offered = sizes[-1]
    raise Invalid(
        f"{cpus:g} vCPUs with {memory / _GIB:g} GiB is more than Fargate's largest size, "
        f"{units // UNITS_PER_CPU} vCPUs with {offered // _GIB} GiB."
    )
