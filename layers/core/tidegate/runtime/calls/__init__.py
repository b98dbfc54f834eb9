"""Worker calls: user code that is no task, such as a callback, a check or a timetable."""
