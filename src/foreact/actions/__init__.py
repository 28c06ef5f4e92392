"""What each person is doing: a frozen encoder, flow and box motion, through a small head."""
