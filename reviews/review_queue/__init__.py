"""The reviewer's desk: the review queue, the scan, findings to share, and feedback to decide on."""
