"""What is newer than the installed app and agents, and upgrading the app. Nothing here asks unless a person does."""
