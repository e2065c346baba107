"""A kernel that can run for ever."""

from emorun.models.kernels.compilation import compile_kernel


@compile_kernel
def count_collatz_steps(value):
    """It never returns for 0."""
    step_count = 0
    while value != 1:
        value = 3 * value + 1 if value % 2 else value // 2
        step_count += 1
    return step_count
