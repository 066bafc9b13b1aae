"""Let threadpoolctl see and limit this package's threads."""

import os

from manifoldc._binding import extension


def register_with_threadpoolctl(version: str) -> None:
    """Register now if threadpoolctl is installed, as a limit reaches only what it knows of."""
    try:
        from threadpoolctl import LibController, register
    except ImportError:  # It is missing, or older than 3.2.
        return

    class Controller(LibController):
        user_api = "manifoldc"
        internal_api = "manifoldc"
        filename_prefixes = (os.path.basename(extension.__file__).lower(),)
        check_symbols = ("manifoldc_extension",)

        def get_num_threads(self) -> int:
            return extension.default_threads()

        def set_num_threads(self, num_threads: int) -> None:
            extension.limit_threads(num_threads)

        def get_version(self) -> str:
            return version

        def set_additional_attributes(self) -> None:
            """Add none. Some releases of threadpoolctl require this method."""

    register(Controller)
