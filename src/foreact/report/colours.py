"""The colours of the overlay and the pages."""

Colour = tuple[int, int, int]

# Okabe and Ito's hues, lightened so that dark text reads on each. Colour is never the only cue:
# a person also has a number, and a warning has words.
PEOPLE: tuple[Colour, ...] = (
    (86, 180, 233),
    (245, 176, 40),
    (60, 208, 160),
    (236, 150, 200),
    (240, 228, 66),
    (180, 165, 255),
    (175, 235, 240),
)
INK: Colour = (17, 21, 28)
PAPER: Colour = (245, 247, 250)
MUTED: Colour = (160, 170, 185)
SLATE: Colour = (52, 60, 73)
ALERT: Colour = (213, 62, 0)


def person_colour(actor_id: int) -> Colour:
    return PEOPLE[(actor_id - 1) % len(PEOPLE)]
