name: Indigo
colors:
  brand:
    primary: "#5757d9"
  backgrounds:
    light: "#ffffff"
    dark: "#17181b"
