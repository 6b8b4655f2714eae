"""The colours. No meaning rests on colour alone: each has a word or sign beside it."""

Colour = tuple[int, int, int]

BACKGROUND = (14, 18, 30)
PANEL = (22, 28, 45)
GRID = (29, 36, 56)
KEY = (45, 55, 82)
DIM = (88, 101, 135)
MUTED = (152, 165, 196)
TEXT = (234, 239, 250)

BLUE = (88, 166, 255)
GREEN = (62, 220, 166)
YELLOW = (255, 214, 92)
ORANGE = (255, 145, 77)
RED = (255, 69, 88)
PINK = (255, 128, 204)
VIOLET = (177, 148, 255)
INKS = DIM, MUTED, TEXT, BLUE, GREEN, YELLOW, ORANGE, RED, PINK, VIOLET


def faded(colour: Colour, strength: float) -> Colour:
    """A colour as it would look over the background, at an opacity of `strength`."""
    red, green, blue = (
        round(back + (front - back) * strength)
        for front, back in zip(colour, BACKGROUND, strict=True)
    )
    return red, green, blue


def css(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


# A filled shape is green at this opacity if it holds the point, and `SOLID` if it does not.
TRANSLUCENT = 0.14
SOLID = faded(BLUE, 0.3)
