"""Errors, the kernel decorator, threads and progress."""
