"""Found by the launcher's child processes. The import puts the stand-in in this module's place."""

import torch_ext  # noqa: F401
