"""A test file in Ascend's style, which test_launch.py runs under the stand-in."""

import numpy as np
import torch
import torch_npu
from torch_npu.npu.amp import autocast
from torch_npu.testing.common_utils import (
    SupportedDevices,
    create_common_tensor,
    create_dtype_tensor,
    freeze_rng_state,
    test_2args_broadcast,
)
from torch_npu.testing.decorator import Dtypes, Formats, instantiate_tests
from torch_npu.testing.testcase import TestCase, run_tests

torch.npu.set_compile_mode(jit_compile=False)
torch_npu.npu.set_option({"ACL_PRECISION_MODE": "must_keep_origin_dtype"})
torch.npu.config.allow_internal_format = False
torch.npu.matmul.allow_hf32 = True


@instantiate_tests
class TestStandIn(TestCase):
    @Dtypes(torch.float16, torch.float32)
    @Formats(0, 29)
    def test_floor(self, device, dtype, npu_format):
        on_cpu, on_npu = create_dtype_tensor((3, 4), dtype, npu_format)
        assert (on_npu.device.type, on_npu.dtype) == (device, dtype)
        assert torch_npu.get_npu_format(on_npu) == npu_format
        self.assertRtolEqual(on_cpu.floor(), on_npu.floor())

    @SupportedDevices(["Ascend910B"])
    def test_operands(self):
        on_cpu, on_npu = create_common_tensor([np.int32, -1, (50,)], 3, 6)
        assert set(on_cpu.tolist()) == {3, 4, 5}
        assert on_npu.is_npu and on_npu.tolist() == on_cpu.tolist()
        assert create_common_tensor([np.float16, 2, []], 0, 1)[1].shape == ()
        for expected, actual in test_2args_broadcast(torch.add):
            self.assertRtolEqual(expected, actual)

    def test_formats(self):
        plain = torch.arange(6.0).view(2, 3).npu()
        cast = torch_npu.npu_format_cast(plain, torch_npu.Format.FRACTAL_NZ)
        assert cast.tolist() == plain.tolist()
        assert [torch_npu.get_npu_format(x) for x in (plain, cast, cast[1])] == [2, 29, 29]
        assert torch_npu.get_npu_format(plain.npu_format_cast(cast)) == 29
        assert torch_npu.get_npu_format(torch_npu.empty_with_format([2], acl_format=3)) == 3
        self.assertRaisesRegex(ValueError, "999", torch_npu.npu_format_cast, plain, 999)
        self.assertRaisesRegex(RuntimeError, "on cpu", torch_npu.npu_format_cast, plain.cpu(), 3)

    def test_device_module(self):
        assert torch_npu.npu is torch.npu and torch.npu.is_jit_compile_false()
        with autocast(dtype=torch.bfloat16):
            assert torch.ones(2, 2).npu().mm(torch.ones(2, 2).npu()).dtype == torch.bfloat16
        with freeze_rng_state():
            torch.npu.manual_seed(1)
        assert torch.npu.random.initial_seed() == 666

    def test_streams(self):
        side, done = torch.npu.Stream(), torch_npu.npu.Event(enable_timing=True)
        with torch.npu.stream(side):
            x = torch.ones(2).pin_memory().npu(non_blocking=True) + 1
            done.record()
        torch.npu.current_stream().wait_event(done)
        assert x.tolist() == [2, 2] and torch.npu.max_memory_allocated("npu:0") > 0

    def test_mixed_precision(self):
        weight = torch.ones(2, 2).npu().requires_grad_()
        scaler = torch_npu.npu.amp.GradScaler(init_scale=8)
        with autocast():
            loss = weight.mm(weight).sum()
        scaler.scale(loss).backward()
        scaler.step(torch.optim.SGD([weight], lr=0.5))
        assert weight.tolist() == [[-1, -1], [-1, -1]]

    def test_ascend_only_operator(self):
        with self.assertRaisesRegex(NotImplementedError, "npu_rms_norm is an Ascend-only"):
            torch_npu.npu_rms_norm(torch.ones(2).npu())


if __name__ == "__main__":
    run_tests()
