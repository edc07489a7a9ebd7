from torch.utils._config_module import _ConfigEntry

from demo._compat.version import CURRENT_VERSION


# COMPAT(>= 2.12): _ConfigEntry gained a required name
# CAN REMOVE when MIN_SUPPORTED >= (2, 12): construct it directly
def make_entry(config, *, name):
    if CURRENT_VERSION >= (2, 12):
        return _ConfigEntry(config, name=name)
    return _ConfigEntry(config)
