name: Clay
colors:
  brand:
    primary: "#b8532f"
  backgrounds:
    light: "#fcfaf6"
    dark: "#1e1b18"
