from tasks.lib.features import feature_modules

urlpatterns = [pattern for module in feature_modules("agents", "urls") for pattern in module.urlpatterns]
