"""The switch that shows one device's kernels, launches and transfers."""

from gpu_builders import job_of
from kernel_builders import launch

import reportgen


def test_one_choice_of_device_holds_for_kernels_and_transfers(tmp_path, open_report):
    ranks = [
        launch(kernel, 0, 10, 90) + launch(f"Memcpy {way} (Device -> Device)", 5, 100, 50, bytes=64)
        for kernel, way in (("first_kernel", "DtoD"), ("second_kernel", "PtoP"))
    ]
    reportgen.write(
        reportgen.analyse([job_of(tmp_path, ranks)]),
        html=tmp_path / "report.html",
        max_size="1.5MB",
    )
    page = open_report(tmp_path / "report.html", "run1-kernels")

    def cells(section, text):
        return page.locator(f"#run1-{section} td:visible", has_text=text)

    cells("kernels", "first_kernel").first.wait_for()
    page.locator("#run1-kernels").get_by_role("button", name="rank 1 › GPU 0").click()
    page.wait_for_url("**gpu.scope=*")
    cells("kernels", "second_kernel").first.wait_for()
    assert cells("kernels", "first_kernel").count() == 0

    page.locator('nav a[href*="run1-transfers"]').first.click()
    cells("transfers", "Peer to peer").first.wait_for()
    assert cells("transfers", "Device to device").count() == 0
