# Writes results.json beside this script, from the data of the model tests. Run in this directory: Rscript make.R
# Needs the packages car, jsonlite, lmtest and MASS. test_against_r.py has the same models under the same names.
library(car)
library(jsonlite)
library(lmtest)
data <- read.csv("../../model/r/data.csv")

compute_results <- function(formula, rows = seq_len(nrow(data)), weights = 1, additive = formula) {
  model_data <- transform(data, weight = weights)[rows, ]
  model <- lm(formula, model_data, weights = weight)
  # lmtest refuses or ignores weights in most tests, so all use an unweighted model whose rows are scaled by sqrt_weights.
  sqrt_weights <- sqrt(weights(model))
  columns <- model.matrix(model)
  x <- sqrt_weights * columns
  response <- sqrt_weights * model.response(model.frame(model))
  unweighted_model <- lm(response ~ 0 + x)
  reset <- if (all(sqrt_weights == 1)) {
    unlist(resettest(formula, data = model_data)[c("statistic", "p.value")])
  } else {
    unlist(anova(unweighted_model, lm(response ~ 0 + x + I(sqrt_weights * fitted(model)^2) + I(sqrt_weights * fitted(model)^3)))[2, c("F", "Pr(>F)")])
  }
  predictors <- columns[, colnames(columns) != "(Intercept)"]
  bp <- bptest(response ~ 0 + x, ~predictors, data = list(response = unname(response), x = unname(x), predictors = unname(predictors)))
  bg <- bgtest(unweighted_model)
  sw <- shapiro.test(resid(unweighted_model))
  outlier <- outlierTest(model, cutoff = Inf)
  gvif <- if (length(labels(terms(additive))) > 1) as.matrix(vif(lm(additive, model_data, weights = weight)))
  huber <- coef(summary(MASS::rlm(x, response, acc = 1e-12, maxit = 500)))
  list(
    statistics = lapply(list(
      reset_f = reset[1], reset_p = reset[2], breusch_pagan = bp$statistic, breusch_pagan_p = bp$p.value,
      durbin_watson = dwtest(unweighted_model, exact = FALSE)$statistic, breusch_godfrey = bg$statistic, breusch_godfrey_p = bg$p.value,
      autocorrelation = durbinWatsonTest(unweighted_model, simulate = FALSE)$r,
      shapiro_wilk = sw$statistic, shapiro_wilk_p = sw$p.value,
      max_cooks_distance = max(cooks.distance(model)), max_leverage = max(hatvalues(model)),
      max_studentized = abs(outlier$rstudent[1]), outlier_p = min(outlier$bonf.p[1], 1, na.rm = TRUE)
    ), unname),
    gvif = I(unname(as.numeric(gvif[, 1]))), huber = unname(huber[2, 1:2])
  )
}

results <- list(
  simple = compute_results(y ~ a),
  multiple = compute_results(y ~ a + b + b2, additive = y ~ a + cbind(b, b2)), # b2 is the square of b
  nine_rows = compute_results(y ~ a + b, 1:9),
  missing_values = compute_results(y ~ gappy + a),
  categories = compute_results(y ~ a + g + shop + b),
  polynomial = compute_results(log(y) ~ poly(b, 3, raw = TRUE) + a, additive = log(y) ~ poly(b, 3) + a),
  interaction = compute_results(y ~ a * g + b, additive = y ~ a + g + b),
  weighted = compute_results(y ~ b + a + g, weights = data$w),
  origin = compute_results(y ~ 0 + a + b, additive = y ~ a + b),
  by_year = compute_results(y ~ a + b, order(data$year))
)
writeLines(toJSON(results, digits = NA, auto_unbox = TRUE), "results.json")
