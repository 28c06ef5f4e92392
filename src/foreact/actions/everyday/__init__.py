"""Everyday actions, the next one and falls, from the last seconds of a track's joints and boxes."""
