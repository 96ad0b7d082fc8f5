"""De-noises a 2000 x 2000 drawing by each method, prints a table, and makes the picture in the docs."""

import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from corpus import BINARY
from PIL import Image, ImageChops, ImageDraw, ImageFont

SIDE = 2000
METHODS = ["icm", "anneal", "max-product", "mincut"]
DETAIL = (55, 760, 275, 980)


def drawing() -> Image.Image:
    image = Image.new("1", (SIDE, SIDE), 1)
    pen = ImageDraw.Draw(image)
    for row, size in enumerate([420, 200, 120, 80]):
        pen.text((60, 40 + 380 * row), "sum out the rest", font=ImageFont.load_default(size), stroke_width=2)
    for ring in range(5):
        pen.ellipse((80 + 370 * ring, 1500, 430 + 370 * ring, 1850), outline=0, width=8 + 25 * ring)
    return image


def main() -> None:
    rng, clean = random.Random(0), drawing()
    flips = Image.new("1", clean.size)
    flips.putdata([255 * (rng.random() < 0.1) for _ in range(SIDE * SIDE)])
    print("| Method | Energy | Restored | Seconds, files included |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clean.save(folder / "clean.png")
        ImageChops.logical_xor(clean, flips).save(folder / "noisy.png")
        for method in METHODS:
            options = ["-o", f"{method}.png", "--method", method, "--clean", "clean.png", "--format", "json"]
            started = time.perf_counter()
            found = json.loads(subprocess.check_output([BINARY, "denoise", "noisy.png", *options], cwd=folder))
            seconds = time.perf_counter() - started
            print(f"| {method} | {found['energy']:,.0f} | {found['restored']:.2%} | {seconds:.2f} |")
        sheet = Image.new("1", (4 * 230 - 10, 245), 1)
        for place, panel in enumerate(["clean", "noisy", "icm", "mincut"]):
            sheet.paste(Image.open(folder / f"{panel}.png").crop(DETAIL), (230 * place, 25))
            ImageDraw.Draw(sheet).text((230 * place, 2), panel, font=ImageFont.load_default(16))
        sheet.save(Path(__file__).parent.parent / "docs/denoising.png")


if __name__ == "__main__":
    main()
