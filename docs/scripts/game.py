"""Draw a frame of the example game."""

import runpy
from pathlib import Path

import pygame
from pygame import Vector2

ROOT = Path(__file__).parents[2]

names = runpy.run_path(str(ROOT / "examples" / "zones_game.py"))
game, guard = names["Game"](seed=1), names["Guard"]
game.player = Vector2(540, 290)
game.guards = [
    guard(Vector2(250, 270), Vector2(-3, -4) / 5),
    guard(Vector2(725, 330), Vector2(-1, 0)),
]
game.drop_smoke()
game.step(0.3, set())

pygame.font.init()
screen = pygame.Surface((800, 600))
game.draw(screen, pygame.Font(None, 30))
pygame.image.save(screen, ROOT / "docs" / "images" / "game.png")
