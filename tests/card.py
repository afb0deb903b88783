"""A pretend GPU: tensors stay on the CPU but are tagged, and refuse to meet untagged ones."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CARD = torch.device("cuda")
# They take a second tensor from any device.
ACROSS_DEVICES = (Tensor.copy_, Tensor.expand_as, Tensor.view_as, Tensor.reshape_as)
INDEXING = (Tensor.__getitem__, Tensor.__setitem__)


def _storage(tensor):
    """The tag is kept there, so that views, parameters and vmap's wrappers all have it."""
    return torch.func.debug_unwrap(tensor).untyped_storage()


def on_card(tensor):
    return getattr(_storage(tensor), "on_card", False)


def _tensors(values):
    return [x for x in tree_leaves(values) if isinstance(x, Tensor)]


def _tagged(result):
    for tensor in _tensors(result):
        _storage(tensor).on_card = True
    return result


def _moved(tensor, to_card):
    if on_card(tensor) == to_card:
        return tensor
    return _tagged(tensor.clone()) if to_card else tensor.clone()


def _to(tensor, *args, **kwargs):
    to_card, dtype = on_card(tensor), tensor.dtype
    for target in (*args, *kwargs.values()):
        if isinstance(target, Tensor):
            to_card, dtype = on_card(target), target.dtype
        elif isinstance(target, torch.dtype):
            dtype = target
        elif isinstance(target, torch.device | str):
            to_card = torch.device(target).type == "cuda"
    result = _moved(tensor, to_card).to(dtype, copy=kwargs.get("copy", False))
    return _tagged(result) if to_card else result


class PretendCard(TorchFunctionMode):
    """As under CUDA, the CPU's scalars may join a card's tensors, and its indices may index them.

    It sees the calling thread alone, and nothing inside a backward pass.
    """

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if func == Tensor.device.__get__:
            return CARD if on_card(args[0]) else func(*args)
        if func is Tensor.to:
            return _to(*args, **kwargs)
        if func is Tensor.cpu:
            return _moved(args[0], to_card=False)
        if func in (Tensor.numpy, Tensor.__array__) and on_card(args[0]):
            raise TypeError("A tensor on the card cannot become an array. Use cpu() first.")
        if (device := kwargs.get("device")) is not None and torch.device(device).type != "meta":
            result = func(*args, **kwargs | {"device": "cpu"})
            return _moved(result, torch.device(device).type == "cuda")

        inputs = _tensors((args, kwargs))
        if func in ACROSS_DEVICES or (func in INDEXING and on_card(args[0])):
            inputs = inputs[:1]
        inputs = [x for x in inputs if not x.is_meta]
        if not any(map(on_card, inputs)):
            return func(*args, **kwargs)
        if any(x.dim() and not on_card(x) for x in inputs):
            raise RuntimeError(f"{func.__name__} was given tensors of two devices.")
        if kwargs.get("generator") is not None and kwargs["generator"].device != CARD:
            raise RuntimeError(f"{func.__name__} was given the CPU's generator.")
        return _tagged(func(*args, **kwargs))
