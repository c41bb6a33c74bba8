"""Other cameras, eyes and diseases, imitated on square RGB crops in 0..1."""

import cv2
import numpy as np

Generator = np.random.Generator


def placement(
    centre: np.ndarray, zoom: float, turn: float, side: int, rng: Generator
) -> np.ndarray:
    """The affine matrix, in (x, y), that mirrors, turns and zooms a crop about `centre` (x, y)."""
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    linear = linear * rng.choice([-1, 1], 2) * zoom * np.exp(rng.normal(0, 0.025, 2))
    return np.column_stack([linear, side / 2 - linear @ centre])


def cloud(side: int, cells: float, rng: Generator) -> np.ndarray:
    grid = rng.standard_normal((max(2, round(cells)),) * 2, np.float32)
    return cv2.resize(grid, (side, side), interpolation=cv2.INTER_CUBIC)


def tinted(pixels: np.ndarray, amount: np.ndarray, tint: np.ndarray | list) -> np.ndarray:
    return pixels * (1 + amount[..., None] * np.float32(tint))


def lesions(pixels: np.ndarray, allowed: np.ndarray | float, rng: Generator) -> np.ndarray:
    """Dark blots like haemorrhages and pale ones like exudates."""
    side = len(pixels)
    for tint in ([-0.15, -0.45, -0.3], [0.25, 0.6, 0.4]):
        blots = cloud(side, side / rng.uniform(6, 40), rng) + 0.4 * cloud(side, side / 5, rng)
        blots += 0.6 * cloud(side, 4, rng) - rng.uniform(1.8, 3.2)
        blots = np.clip(blots * rng.uniform(1, 4), 0, 1) * allowed
        pixels = tinted(pixels, blots * rng.uniform(0.3, 1.1), tint)
    return pixels


def choroid(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """The broad, soft, winding vessels that show through a pale fundus."""
    side = len(pixels)
    grid = rng.standard_normal((side // rng.integers(25, 60), side // rng.integers(15, 30)))
    field = cv2.resize(grid.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    bands = cv2.GaussianBlur(np.exp(-((field / rng.uniform(0.2, 0.5)) ** 2)), (0, 0), 1.8)
    bands = bands.T if rng.random() < 0.5 else bands
    tint = [0.25, 0.08, 0.02] if rng.random() < 0.75 else [-0.02, -0.12, -0.1]
    return tinted(pixels, bands * np.clip(0.6 + 0.5 * cloud(side, 3, rng), 0, 1.3), tint)


def aperture(pixels: np.ndarray, inside: np.ndarray, radius: float, rng: Generator) -> tuple:
    """A narrower field, whose edge is shaded, flared or ringed. Returns pixels and the field."""
    side, angle = len(pixels), rng.uniform(0, 2 * np.pi)
    centre = (
        side / 2
        + max(radius - side * rng.uniform(0.2, 0.5), 0) * np.r_[np.cos(angle), np.sin(angle)]
    )
    rows, columns = np.ogrid[:side, :side]
    depth = (radius - np.hypot(rows - centre[0], columns - centre[1])).astype(np.float32)
    ring = np.exp(-(((depth - rng.uniform(0, 8)) / rng.uniform(1.5, 9)) ** 2))
    pixels = tinted(pixels, ring * rng.uniform(-0.5, 0.6), [0.7, 1, 1])
    pixels *= np.clip(depth / rng.uniform(1, 6), 0, 1)[..., None]
    return pixels, inside & (depth > rng.uniform(-2, 4))


def obscured(pixels: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Hide a part or all behind haze, shadow or defocus. Also returns how hidden, in 0..1."""
    side, level = len(pixels), pixels.mean(axis=(0, 1))
    hidden = np.clip(1.2 * cloud(side, rng.integers(2, 4), rng) + rng.uniform(-0.3, 1.5), 0, 1)
    soft = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(3.5, 8))
    match rng.integers(3):
        case 0:
            cover = 0.07 * pixels + 0.2 * soft + level * rng.uniform(0.6, 1.3) + rng.uniform(0, 0.2)
        case 1:
            cover = soft * rng.uniform(0.01, 0.1)
        case _:
            cover = soft
    grain = rng.standard_normal(pixels.shape, np.float32) * np.float32(rng.uniform(0.001, 0.008))
    return (pixels + hidden[..., None] * (cover - pixels) + grain).astype(np.float32), hidden


def camera(pixels: np.ndarray, inside: np.ndarray, blur: float, rng: Generator) -> np.ndarray:
    """Another sensor, flash, lens and file. `blur` is the largest defocus, in pixels."""
    side = len(pixels)
    mixing = np.eye(3) + np.abs(rng.normal(0, 0.08, (3, 3))) * (rng.random() < 0.5)
    pixels = cv2.transform(pixels, mixing * np.exp(rng.normal(0, [[0.17], [0.2], [0.4]])))
    pixels = cv2.pow(np.maximum(pixels, 0), float(np.exp(rng.normal(0, 0.25))))
    pixels *= np.exp(rng.uniform(0, 0.3) * cloud(side, 3, rng) + rng.normal(-0.1, 0.25))[..., None]
    level = float(pixels[::4, ::4, 1][inside[::4, ::4]].mean())
    if rng.random() < 0.3:  # cataract
        pixels += (np.abs(cloud(side, 2, rng)) * level * rng.uniform(0, 0.7))[..., None]
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), blur * rng.uniform(0.3, 1))
    elif rng.random() < 0.3:
        pixels += (pixels - cv2.GaussianBlur(pixels, (0, 0), 1.5)) * rng.uniform(0.3, 1.2)
    if rng.random() < 0.4:
        size = rng.integers(side // 2, side)
        noise = cv2.resize(rng.standard_normal((size, size, 3), np.float32), (side, side))
        pixels += noise * (level * rng.uniform(0, 0.03))
    if rng.random() < 0.07:  # red-free
        pixels = pixels[..., [1, 1, 1]]
    elif rng.random() < 0.05:
        pixels[..., 2] = 0
    stored = np.clip(pixels * 255 + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 95))]
        stored = cv2.imdecode(cv2.imencode(".jpg", stored[..., ::-1], quality)[1], 1)[..., ::-1]
    return stored.astype(np.float32) / 255


def not_a_retina(side: int, rng: Generator) -> np.ndarray:
    """Overlapping shapes, lines and texture, which have the statistics of everyday pictures."""
    base, variety = rng.random(3), rng.uniform(0.1, 0.5)
    if rng.random() < 0.3:
        base = np.sort(base)[::-1]
    pixels = np.tile(np.float32(base), (side, side, 1))
    for _ in range(int(np.exp(rng.uniform(0, 6)))):
        colour = (base + rng.normal(0, variety) + rng.normal(0, variety / 3, 3)).tolist()
        size = int(side * np.exp(rng.uniform(-4, -0.7)))
        at = rng.integers(0, side, 2)
        corners = (at + rng.integers(-size, size + 1, (4, 2))).astype(np.int32)
        match rng.integers(5):
            case 0:
                cv2.fillPoly(pixels, [corners], colour)
            case 1:
                cv2.polylines(pixels, [corners], False, colour, int(rng.integers(1, 4)))
            case 2:
                cv2.rectangle(pixels, at.tolist(), corners[0].tolist(), colour, -1)
            case _:
                axes = [size, int(size * rng.uniform(0.3, 1))]
                cv2.ellipse(pixels, at.tolist(), axes, rng.uniform(0, 180), 0, 360, colour, -1)
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 1.5))
    for cells in (4, 12, 40, 120):
        pixels = tinted(pixels, cloud(side, cells, rng) * rng.exponential(0.06), [1, 1, 1])
    return np.clip(pixels, 0.02, 1)
