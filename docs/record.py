"""Records docs/tour.gif, the README's tour of the dashboard. Usage: python docs/record.py"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.browser.driver import Dashboard, serve_checkout

OUTPUT_PATH = Path(__file__).with_name("tour.gif")
FRAME_SIZE = (1024, 645)
SLIDER_MOVES = (("Noise", "PageUp", 3), ("Sample size", "PageUp", 5), ("Noise", "PageDown", 3))


def record_tour(app: Dashboard) -> list[tuple[Image.Image, int]]:
    """Return each frame of the tour with its duration in milliseconds."""
    frames: list[tuple[Image.Image, int]] = []

    def capture_frame(duration_ms: int, delay_ms: int = 1_200) -> None:
        app.page.wait_for_timeout(delay_ms)
        image = Image.open(io.BytesIO(app.page.screenshot())).convert("RGB").resize(FRAME_SIZE)
        frames.append((image.quantize(256, Image.Quantize.FASTOCTREE), duration_ms))

    app.select_option("Example", "Gapminder")
    capture_frame(3_000)
    app.open_screen("Checks")
    capture_frame(3_000)
    app.click_button("Take the log of")
    app.click_button("Cluster the errors")
    capture_frame(2_500)
    app.open_screen("Fit")
    capture_frame(2_500)
    app.open_screen("Report")
    capture_frame(2_500)
    app.open_screen("Simulate")
    capture_frame(800)
    for slider_name, key, press_count in SLIDER_MOVES:
        for _ in range(press_count):
            app.page.get_by_role("slider", name=slider_name).press(key)
            capture_frame(250, delay_ms=300)
    return frames


def main() -> None:
    with serve_checkout() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 860})
        images, durations = zip(*record_tour(Dashboard(page, url, "Residuals")), strict=True)
    images[0].save(OUTPUT_PATH, save_all=True, append_images=images[1:], duration=list(durations), loop=0)


if __name__ == "__main__":
    main()
