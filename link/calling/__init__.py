"""A two-way call with voice: its logic, what feeds it, and running it on the wall clock or a virtual one."""
