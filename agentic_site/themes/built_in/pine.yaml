name: Pine
colors:
  brand:
    primary: "#17786a"
  backgrounds:
    light: "#fafdfc"
    dark: "#131b1a"
