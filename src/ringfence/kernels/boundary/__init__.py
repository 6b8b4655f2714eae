"""What a game asks of an outline: its nearest point, a ray's first hit, room, and overlap."""
