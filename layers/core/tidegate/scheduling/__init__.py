"""The pure core: state, input and the time go in, decisions come out. No I/O and no clock."""
