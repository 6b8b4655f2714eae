"""Night at the vault: take as many gems as you can in a minute.

Arrows or WASD move. Space drops smoke, which guards cannot see through. Enter starts again.
"""

from dataclasses import dataclass

import numpy as np
import pygame
from pygame import Vector2

import ringfence as rf

WEST = rf.Polygon([(40, 60), (330, 60), (400, 190), (330, 560), (40, 560)])
EAST = rf.Polygon([(400, 190), (470, 60), (760, 60), (760, 400), (660, 560), (450, 560)])
PASSAGE = rf.Polygon(pygame.Rect(300, 190, 200, 280))
BUTTRESS = rf.Polygon([(10, 230), (130, 310), (10, 390)])
CRATES = rf.Polygon(pygame.Rect(150, 150, 90, 50)) | rf.Polygon(pygame.Rect(205, 135, 45, 35))
WEDGE = rf.Polygon([(560, 170), (660, 150), (630, 240)])
VAULT = (WEST | PASSAGE | EAST) - BUTTRESS - CRATES - WEDGE - rf.Circle((400, 330), 34)
BLADE = rf.Polygon(pygame.Rect(-70, -5, 140, 10))
HUBS, SPINS = [(215, 420), (590, 400)], [110, -130]
GEM = rf.Polygon([(0, -13), (10, 0), (0, 13), (-10, 0)])

BODY, SPEED, SIGHT, HALF_VIEW, SECONDS = 9, 220, 210, 32, 60
KEYS = [pygame.K_UP, pygame.K_LEFT, pygame.K_DOWN, pygame.K_RIGHT, *map(ord, "wasd")]
MOVES = dict(zip(KEYS, [(0, -1), (-1, 0), (0, 1), (1, 0)] * 2, strict=True))


@dataclass
class Guard:
    at: Vector2
    facing: Vector2
    alert: float = 0  # For how many more seconds it runs.

    def step(self, seconds, player, screens, is_hidden):
        ahead = player - self.at
        angle = (self.facing.angle_to(ahead) + 180) % 360 - 180
        is_in_view = 0 < ahead.length() < SIGHT and abs(angle) < HALF_VIEW
        if is_in_view and not is_hidden and screens.raycast(self.at, player) is None:
            self.facing, self.alert = ahead.normalize(), 1
        elif (wall := VAULT.nearest(self.at)).distance < 45 and self.facing.dot(wall.normal) > -0.2:
            self.facing.rotate_ip(seconds * np.copysign(240, -self.facing.cross(wall.normal)))
        self.alert -= seconds
        goal = self.at + self.facing * (175 if self.alert > 0 else 70) * seconds
        self.at = Vector2(VAULT.clamp(goal, radius=BODY))

    def view(self, screens):
        """The outline of what it can see: a fan of rays, each cut short at its first hit."""
        angles = range(-HALF_VIEW, HALF_VIEW + 1)
        ends = np.array([self.at + self.facing.rotate(angle) * SIGHT for angle in angles])
        hits = screens.raycast(self.at, ends)
        return [self.at, *np.where(hits.edge[:, None] < 0, ends, hits.point).tolist()]


class Game:
    def __init__(self, seed=None):
        self.rng, self.time, self.score, self.lives = np.random.default_rng(seed), 0, 0, 3
        self.player, self.guards, self.safe_until = Vector2(90, 110), [], 0
        self.screens, self.smoke, self.smoked_at = rf.Zones([VAULT]), None, -99
        self.zones = [BLADE.transformed(translate=hub) for hub in HUBS]  # The gem comes last.
        self.trigger = rf.Trigger(self.zones, margin=2)
        self.place_gem()
        self.add_guard()
        self.add_guard()

    @property
    def is_over(self):
        return self.time >= SECONDS or not self.lives

    def spawn(self):
        """A random place with some room, well away from the player."""
        places = VAULT.clamp(VAULT.sample(20, self.rng), radius=24)
        return Vector2(*places[np.argmax(np.hypot(*(places - self.player).T) > 260)])

    def place_gem(self):
        self.zones.append(GEM.transformed(translate=self.spawn()))
        self.trigger.add(self.zones[-1])

    def add_guard(self):
        self.guards.append(Guard(self.spawn(), Vector2(1, 0).rotate(self.rng.uniform(0, 360))))

    def drop_smoke(self):
        if self.time > self.smoked_at + 8:
            self.smoke, self.smoked_at = rf.Circle(self.player, 85), self.time
            self.screens = rf.Zones([VAULT, self.smoke])

    def step(self, seconds, held):
        self.time += seconds
        if self.smoke and self.time > self.smoked_at + 4:
            self.smoke, self.screens = None, rf.Zones([VAULT])
        way = sum((Vector2(MOVES[key]) for key in held), Vector2())
        goal = self.player + (way and way.normalize()) * SPEED * seconds
        self.player = Vector2(VAULT.clamp(goal, radius=BODY))
        for number, spin in enumerate(SPINS):
            self.zones[number] = BLADE.transformed(rotate=self.time * spin, translate=HUBS[number])

        for event in self.trigger.update("player", self.player, zones=self.zones, radius=BODY):
            if event.kind == "enter" and event.zone < len(HUBS):
                self.get_hurt()
            elif event.kind == "enter":
                self.take_gem(event.zone)
        is_hidden = self.smoke is not None and self.player in self.smoke
        for guard in self.guards:
            guard.step(seconds, self.player, self.screens, is_hidden)
            if rf.Circle(guard.at, BODY).intersects(rf.Circle(self.player, BODY)):
                self.get_hurt()
                guard.at, guard.alert = self.spawn(), 0

    def take_gem(self, number):
        self.trigger.discard(number)
        self.zones[number], self.score = None, self.score + 1
        self.place_gem()
        if self.score % 3 == 0:
            self.add_guard()

    def get_hurt(self):
        if self.time >= self.safe_until:
            self.lives, self.safe_until = self.lives - 1, self.time + 2

    def draw(self, screen, font):
        screen.fill("#0b0e16")
        for number, ring in enumerate(VAULT.parts[0]):
            pygame.draw.polygon(screen, "#0b0e16" if number else "#222b40", ring)
            pygame.draw.aalines(screen, "#6f86b8", False, ring)
        haze = pygame.Surface(screen.get_size(), pygame.SRCALPHA)
        for guard in self.guards:
            colour = "#ff475770" if guard.alert > 0 else "#ffd16640"
            pygame.draw.polygon(haze, colour, guard.view(self.screens))
        if self.smoke:
            pygame.draw.circle(haze, "#aab4c880", self.smoke.center, self.smoke.radius)
        screen.blit(haze, (0, 0))
        for blade in self.zones[: len(HUBS)]:
            pygame.draw.polygon(screen, "#ff4757", blade.vertices)
        pygame.draw.polygon(screen, "#3ddca5", self.zones[-1].vertices)
        for guard in self.guards:
            pygame.draw.circle(screen, "#ffd166", guard.at, BODY)
        is_blinking = self.time < self.safe_until and self.time % 0.2 < 0.1
        pygame.draw.circle(screen, "#ff4757" if is_blinking else "white", self.player, BODY)

        facts = [
            f"Gems {self.score}",
            f"Lives {self.lives}",
            f"{max(SECONDS - self.time, 0):.0f} s",
        ]
        if self.is_over:
            facts.append("Game over. Enter: play again")
        elif self.time > self.smoked_at + 8:
            facts.append("Space: smoke")
        screen.blit(font.render("      ".join(facts), True, "white"), (40, 20))


def main(seed=None):
    game, held = Game(seed), set()  # Making the trigger loads all that a frame needs.
    pygame.init()
    pygame.display.set_caption("Night at the vault: arrows or WASD move")
    screen = pygame.display.set_mode((800, 600))
    clock, font = pygame.time.Clock(), pygame.font.Font(None, 30)
    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                return game
            if event.type == pygame.KEYUP:
                held.discard(event.key)
            elif event.type == pygame.KEYDOWN and event.key in MOVES:
                held.add(event.key)
            elif event.type == pygame.KEYDOWN and event.key == pygame.K_SPACE:
                game.drop_smoke()
            elif event.type == pygame.KEYDOWN and event.key == pygame.K_RETURN:
                game = Game()
        seconds = min(clock.tick(60), 40) / 1000  # A longer step could jump a wall.
        if not game.is_over:
            game.step(seconds, held)
        game.draw(screen, font)
        pygame.display.flip()


if __name__ == "__main__":
    print("Gems:", main().score)
