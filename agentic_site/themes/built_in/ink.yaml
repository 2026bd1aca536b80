name: Ink
colors:
  brand:
    primary: "#2b2d33"
  backgrounds:
    light: "#ffffff"
    dark: "#000000"
