"""Action tubes: TPnet's linking and future tubes, and tubes from tracks."""
