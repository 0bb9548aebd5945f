"""Reading a result's page as its user, or a stranger, could."""

import base64
import io
import json
import re
import zlib

import numpy as np
from PIL import Image, ImageColor


def drawn(page):
    page.locator(".viewer[aria-busy=false]").wait_for()
    return page


def pixels(page, plane=0):
    """Of one of the viewer's planes, as rows of red, green and blue."""
    uri = drawn(page).locator(".planes canvas").nth(plane).evaluate("canvas => canvas.toDataURL()")
    return np.array(Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1]))).convert("RGB"), int)


def in_color(picture, color, tolerance=0):
    return np.abs(picture - ImageColor.getrgb(color)).max(axis=-1) <= tolerance


def crosshair(picture):
    """Its row and column."""
    is_line = picture[..., 1] - picture[..., 0] > 30
    return is_line.sum(axis=1).argmax(), is_line.sum(axis=0).argmax()


def caption(page, plane=0):
    return drawn(page).locator(".planes canvas").nth(plane).get_attribute("aria-label")


def place(page):
    """The millimeters under the planes, and the names after them."""
    millimeters, *names = page.locator("output").text_content().split(" · ")
    return np.array(millimeters.removesuffix(" mm").replace("−", "-").split(","), float), names


def words(report):
    """A page's text, without its markup."""
    return " ".join(re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", report.decode(), flags=re.S).split())


def stored_images(report):
    """Each array of voxels in a page, with its affine."""
    text = report.decode()
    scene = json.loads(re.search(r'id="scene">(.*?)</script>', text)[1])
    to_world = np.array([*scene["toWorld"], [0, 0, 0, 1]])
    for stored, parts in zip(scene["stored"], re.findall(r'class="stored">([^<]*)', text), strict=True):
        parts = list(map(base64.b64decode, parts.split()))
        if stored["kind"] == "jpeg":
            voxels = np.concatenate([Image.open(io.BytesIO(part)) for part in parts])
        else:
            voxels = np.frombuffer(zlib.decompress(parts[0]), np.uint8)
        yield voxels.reshape(stored["shape"]), to_world @ [*stored["toView"], [0, 0, 0, 1]]


def printed(page):
    """With a browser's defaults, so without backgrounds: the sheets, the pictures, and every color of ink."""
    pdf = drawn(page).pdf(format="A4")
    streams = re.findall(rb"<</Filter /FlateDecode\s/Length \d+>> stream\n(.*?)\nendstream", pdf, re.S)
    fills = re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg", b"".join(map(zlib.decompress, streams)))
    inks = {"#" + bytes(round(255 * float(share)) for share in fill).hex() for fill in fills}
    return len(re.findall(rb"/Type /Page\b", pdf)), pdf.count(b"/Subtype /Image"), inks
