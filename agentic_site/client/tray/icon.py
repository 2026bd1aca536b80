from PIL import Image, ImageDraw

from agentic_site.client.tray.companion import View

BRAND, GREY, RED = "#5757d9", "#77777f", "#d13438"
SCALE = 8


def draw_icon(view: View, size: int) -> Image.Image:
    """Draw the shape of static/logo.svg. It is drawn large and scaled down, as Pillow does not smooth edges."""
    image = Image.new("RGBA", (32 * SCALE, 32 * SCALE))
    pen = ImageDraw.Draw(image)
    colour = RED if view.has_problem else BRAND if view.has_task else GREY
    pen.rounded_rectangle((0, 0, *image.size), 8 * SCALE, colour)
    corners = [(x * SCALE, y * SCALE) for x, y in ((9, 23), (16, 8.5), (23, 23))]
    pen.line(corners, "white", 3 * SCALE)
    for corner in corners:
        pen.circle(corner, 1.5 * SCALE, "white")
    pen.circle((16 * SCALE, 21 * SCALE), 2.2 * SCALE, "white")
    return image.resize((size, size), Image.Resampling.LANCZOS)
