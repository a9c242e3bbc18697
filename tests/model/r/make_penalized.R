# Writes penalized.json beside this script, from data.csv. Run from its folder: Rscript make_penalized.R
# Needs the packages glmnet and jsonlite. test_penalized.py has the same model.
library(glmnet)
library(jsonlite)
data <- read.csv("data.csv")
x <- model.matrix(~ a + b + I(b^2) + g + c, data)[, -1]
results <- list()
for (weighting in c("equal", "weighted")) {
  weights <- if (weighting == "weighted") data$w else rep(1, nrow(data))
  response_sd <- sqrt(weighted.mean((data$y - weighted.mean(data$y, weights))^2, weights))
  solve_glmnet <- function(alpha, lambda) {
    as.vector(coef(glmnet(x, data$y, weights = weights, alpha = alpha, lambda = lambda, thresh = 1e-24)))
  }
  # glmnet scales the response before it applies the ridge penalty, so its lambda has the response's units.
  results[[weighting]] <- list(Lasso = solve_glmnet(1, 0.3), Ridge = solve_glmnet(0, 0.3 * response_sd))
}
write_json(results, "penalized.json", digits = NA, pretty = TRUE)
