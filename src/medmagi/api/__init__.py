"""The Python interface. Each job is written once as a coroutine, and wrapped for plain use."""
