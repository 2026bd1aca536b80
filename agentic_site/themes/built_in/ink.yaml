name: Ink
colors:
  brand:
    primary: "#55596a"
  backgrounds:
    light: "#ffffff"
    dark: "#000000"
