"""The event program: the only form in which checks see a kernel."""
