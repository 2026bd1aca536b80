"""What a person starts by hand: terminals, dev servers and batch runs, and the templates of agents' own programs."""
