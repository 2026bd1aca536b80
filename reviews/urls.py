from tasks.lib.features import feature_modules

urlpatterns = [pattern for module in feature_modules("reviews", "urls") for pattern in module.urlpatterns]
