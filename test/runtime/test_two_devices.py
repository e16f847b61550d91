from pathlib import Path


def test_two_devices(run_script):
    checks = str(Path(__file__).with_name("two_devices.py"))
    run_script(
        f"""
        import sys, pytest
        sys.exit(pytest.main([{checks!r}, "-q", "--tb=short", "-p", "no:cacheprovider"]))
        """,
        TORCH_EXT_VISIBLE_DEVICES="0,0",
    )
