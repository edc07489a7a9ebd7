import torch

if torch.__version__ >= "2.4":
    from torch.library import register_fake
else:
    from torch.library import impl_abstract as register_fake


def normalize(x):
    if torch.__version__ < "2.4":
        return x * x.pow(2).mean(-1, keepdim=True).rsqrt()
    return torch.nn.functional.rms_norm(x, x.shape[-1:], eps=0.0)


@register_fake("mylib::normalize")
def _(x):
    return torch.empty_like(x)
