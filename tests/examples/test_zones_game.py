"""The example game, played through pygame's event queue."""

import runpy
from types import SimpleNamespace

import pygame
import pytest
from pygame import Vector2


@pytest.fixture
def play(monkeypatch, examples):
    """Run the game for some frames of 20 ms. `script(game, frame)` is called after each."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setattr(pygame.time, "Clock", lambda: SimpleNamespace(tick=lambda _: 20))
    names = runpy.run_path(str(examples.parent / "zones_game.py"))
    draw = names["Game"].draw

    def run(frames, script):
        count = iter(range(frames))

        def after_frame(game, *arguments):
            draw(game, *arguments)
            assert names["VAULT"].distance([game.player, *(g.at for g in game.guards)]).min() >= 9
            script(game, frame := next(count))
            if frame == frames - 1:
                pygame.event.post(pygame.event.Event(pygame.QUIT))

        monkeypatch.setattr(names["Game"], "draw", after_frame)
        return names["main"](seed=1)

    yield run
    pygame.quit()


def press(key, kind=pygame.KEYDOWN):
    pygame.event.post(pygame.event.Event(kind, key=key))


def test_the_player_slides_into_a_corner_and_stops_when_keys_are_let_go(play):
    def script(game, frame):
        if frame == 0:
            press(pygame.K_LEFT)
            press(pygame.K_w)
        if frame == 30:
            assert game.player == (49, 69)
            press(pygame.K_LEFT, pygame.KEYUP)
            press(pygame.K_w, pygame.KEYUP)
            press(pygame.K_s)
        if frame == 35:
            press(pygame.K_s, pygame.KEYUP)

    assert play(45, script).player == (49, 91)


def test_gems_score_and_bring_guards(play):
    def script(game, _):
        game.trigger.remove("player")
        game.player, game.safe_until = Vector2(game.zones[-1].centroid), 99

    game = play(7, script)
    assert (game.score, len(game.guards)) == (6, 4)


@pytest.mark.parametrize(
    ("guard", "keys", "is_seen"),
    [((270, 110), [], True), ((270, 110), [pygame.K_SPACE], False), ((250, 215), [], False)],
    ids=["in the open", "in smoke", "behind a pillar"],
)
def test_a_guard_chases_only_what_it_sees(play, guard, keys, is_seen):
    def script(game, frame):
        if frame == 0:
            list(map(press, keys))
            game.guards[0].at = Vector2(guard)
            game.guards[0].facing = (game.player - guard).normalize()

    assert (play(3, script).guards[0].alert > 0) == is_seen


def test_a_blade_sweeps_a_still_player_until_the_game_ends_and_enter_restarts(play):
    seen = []

    def script(game, frame):
        seen.append(game.lives)
        if frame == 0:
            game.trigger.remove("player")
            game.player, game.guards, game.lives = Vector2(215, 470), [], 1
        if game.is_over:
            press(pygame.K_RETURN)

    play(50, script)
    assert list(dict.fromkeys(seen)) == [3, 1, 0]
    assert seen[-1] == 3
