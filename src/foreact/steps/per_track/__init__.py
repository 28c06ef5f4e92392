"""A step, a next step and a goal for each person, from their own track."""
