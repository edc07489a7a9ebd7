from torch.utils._config_module import Config

from demo._compat.config import make_entry

FUSE = make_entry(Config(default=True), name="fuse")
