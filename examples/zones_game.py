"""Steer with the arrow keys. A zone lights up while you are in it, and one of them spins."""

import pygame

import ringfence as rf

POND = rf.Polygon([(60, 80), (260, 50), (300, 200), (180, 150), (90, 260)])
BLADE = rf.Polygon([(-110, -12), (110, -12), (110, 12), (-110, 12)])
NAMES = ("pond", "blade")

trigger = rf.Trigger([POND, BLADE.transformed(translate=(460, 300))], margin=3)
pygame.init()
screen, clock = pygame.display.set_mode((640, 480)), pygame.Clock()
player, angle = pygame.Vector2(120, 120), 0.0

while not pygame.event.get(pygame.QUIT):
    seconds, keys = clock.tick(60) / 1000, pygame.key.get_pressed()
    player.x += 240 * seconds * (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT])
    player.y += 240 * seconds * (keys[pygame.K_DOWN] - keys[pygame.K_UP])
    angle += 60 * seconds

    zones = [POND, BLADE.transformed(rotate=angle, translate=(460, 300))]
    for event in trigger.update("player", player, zones=zones):
        print(event.id, event.kind, NAMES[event.zone])

    screen.fill("#10141f")
    for number, zone in enumerate(zones):
        colour = "#3ddca5" if number in trigger.zones_of("player") else "#27436b"
        pygame.draw.polygon(screen, colour, zone.edges[:, :2])
    pygame.draw.circle(screen, "#ff4757", player, 7)
    pygame.display.set_caption(f"{POND.distance(player):+.0f} pixels into the pond")
    pygame.display.flip()
