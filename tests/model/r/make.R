# Writes data.csv and results.json beside this script. Run from its folder: Rscript make.R
# Needs the packages car, jsonlite and sandwich. test_against_r.py has the same models under the same names.
library(car)
library(jsonlite)
library(sandwich)
library(splines)
set.seed(1)
n <- 72
data <- data.frame(a = round(rnorm(n, 50, 10), 1), b = round(rexp(n) + 0.05, 3), c = rbinom(n, 1, 0.4))
data$g <- sample(c("east", "north", "west"), n, TRUE, c(0.2, 0.5, 0.3))
data$h <- sample(c("high", "low"), n, TRUE)
data$shop <- sample(sprintf("s%02d", rep(1:12, 6)))
data$year <- sample(2019:2022, n, TRUE)
data$day <- as.Date("2023-01-01") + sort(sample(700, n))
data$w <- round(runif(n, 0.2, 5), 2)
data$y <- round(with(data, 9 + 0.3 * a - 2 * b + b^2 + c + (g == "west") * b + rnorm(n) * (1 + b)), 2)
data$total <- data$a + 2 * data$c
data$b2 <- data$b^2
data$gappy <- replace(round(runif(n), 2), c(3, 17, 40), NA)
data$firm <- replace(data$shop, c(5, 60), NA)
data$dose <- rep(c(1, 2, 5, 10, 20, 50), 12)
data$signal <- round(with(data, 0.5 + 2 * dose + rnorm(n) * 0.06 * dose), 3)
write.csv(data, "data.csv", row.names = FALSE)
data <- read.csv("data.csv", colClasses = c(day = "Date"))
new <- data.frame(
  a = c(20, 55), b = c(0.5, 9), c = c(0, 1), gappy = c(0.2, 0.7), g = c("west", "east"), h = c("low", "high"),
  shop = c("s01", "s07"), year = c(2019, 2021), day = as.Date(c("2023-06-01", "2025-01-01")), w = c(0.5, 3)
)
new <- transform(new, total = a + 2 * c, b2 = b^2)

record <- function(formula, weights = NULL, vcov = NULL, clusters = NULL, level = 0.95, undo = identity,
                   same_anova = formula) {
  rows <- if (is.null(clusters)) rep(TRUE, n) else !is.na(data[[clusters]])
  used <- data[rows, ]
  used$weight <- if (is.null(weights)) 1 else eval(weights, used)
  model <- lm(formula, used, weights = weight)
  kept <- !is.na(coef(model))
  s <- summary(model)
  df <- df.residual(model)
  if (!is.null(clusters)) {
    groups <- used[names(resid(model)), clusters]
    v <- vcovCL(model, cluster = groups, type = "HC1")
    df <- length(unique(groups)) - 1
  } else {
    v <- if (is.null(vcov)) stats::vcov(model, complete = FALSE) else vcov(model)
  }
  t <- qt((1 + level) / 2, df)
  estimate <- unname(coef(model))
  se <- replace(estimate, kept, sqrt(diag(v)))
  slopes <- names(coef(model))[kept] != "(Intercept)"
  b <- estimate[kept][slopes]
  f <- tryCatch(drop(b %*% solve(v[slopes, slopes], b, tol = 1e-25)) / length(b), error = function(e) NA)
  if (length(b) > df) f <- NA
  if (is.null(vcov) && is.null(clusters)) f <- unname(s$fstatistic[1])

  new_weight <- if (is.null(weights)) 1 else eval(weights, new)
  if (is.null(vcov) && is.null(clusters)) {
    mean <- suppressWarnings(predict(model, new, interval = "confidence", level = level))
    row <- suppressWarnings(predict(model, new, interval = "prediction", level = level, weights = new_weight))
    predictions <- cbind(mean, row[, 2:3])
  } else {
    right <- delete.response(terms(model))
    z <- model.matrix(right, model.frame(right, new, xlev = model$xlevels))[, kept, drop = FALSE]
    of_mean <- rowSums(z %*% v * z)
    margins <- t * sqrt(cbind(0, of_mean, of_mean, of_mean + s$sigma^2 / new_weight, of_mean + s$sigma^2 / new_weight))
    predictions <- drop(z %*% estimate[kept]) + sweep(margins, 2, c(0, -1, 1, -1, 1), "*")
  }
  predictions <- setNames(data.frame(undo(unname(predictions))), c("prediction", "ci_low", "ci_high", "pi_low", "pi_high"))

  by_row <- function(values) unname(values[as.character(1:n)])
  w <- weights(model)
  columns <- cbind(model.matrix(model), model.response(model.frame(model)))
  sds <- unname(sqrt(diag(cov.wt(columns, w, method = "ML")$cov)))
  scales <- (head(sds, -1) / tail(sds, 1))[names(coef(model)) != "(Intercept)"]
  result <- list(
    terms = data.frame(
      estimate, std_error = se, statistic = estimate / se, p_value = 2 * pt(-abs(estimate / se), df),
      ci_low = estimate - t * se, ci_high = estimate + t * se
    ),
    summary = list(
      n = nobs(model), df_resid = df.residual(model), df_model = length(b), r2 = s$r.squared, adj_r2 = s$adj.r.squared,
      sigma = s$sigma, f_statistic = f, f_p_value = pf(f, length(b), df, lower.tail = FALSE),
      rmse = sqrt(mean(resid(model)^2)), mae = mean(abs(resid(model))),
      log_likelihood = as.numeric(logLik(model)), aic = AIC(model), bic = BIC(model)
    ),
    observations = data.frame(
      fitted = by_row(fitted(model)), residual = by_row(resid(model)), leverage = by_row(hatvalues(model)),
      studentized = by_row(rstudent(model)), cooks_distance = by_row(cooks.distance(model))
    ),
    predictions = predictions
  )
  result$standardized <- tail(result$terms[c("estimate", "ci_low", "ci_high")], length(scales)) * scales
  rownames(result$standardized) <- NULL
  if (all(kept) && !is.na(f)) {
    classical <- head(Anova(lm(same_anova, used, weights = weight)), -1)
    tests <- if (is.null(vcov) && is.null(clusters)) classical[["F value"]] else head(Anova(model, vcov. = v)$F, -1)
    result$anova <- data.frame(
      df = classical$Df, sum_sq = classical[["Sum Sq"]], statistic = tests,
      p_value = pf(tests, classical$Df, df, lower.tail = FALSE),
      unique_r2 = classical[["Sum Sq"]] / deviance(model) * (1 - s$r.squared)
    )
  }
  result
}

hc <- function(type) function(model) vcovHC(model, type)
hac <- function(lags) function(model) NeweyWest(model, lags, prewhite = FALSE, adjust = TRUE)
powers <- function(x, k) outer(as.numeric(x), 1:k, "^")
west <- function(g) relevel(factor(g, c("east", "north", "west")), "west")

models <- list(
  simple = record(y ~ a),
  multiple = record(y ~ a + b + c, level = 0.9),
  origin = record(y ~ 0 + a + b),
  cubics = record(y ~ powers(a, 3) + powers(b, 3)),
  cubic_origin = record(y ~ 0 + powers(a, 3)),
  gaps = record(y ~ a + gappy),
  collinear = record(y ~ a + c + total + b),
  squared_switch = record(y ~ powers(c, 2) + powers(b, 2)),
  square_given_twice = record(y ~ powers(b, 2) + powers(b2, 2)),
  categories = record(y ~ g + a + h),
  categories_origin = record(y ~ 0 + a + g + h),
  many_levels = record(y ~ a + shop + g),
  year_as_category = record(y ~ factor(year) + b),
  collinear_and_levels = record(y ~ total + a + c + shop),
  date = record(y ~ day + b),
  transforms = record(y ~ log(a) + sqrt(b) + I(1 / w)),
  scalings = record(y ~ scale(a) + powers(log(b) - mean(log(data$b)), 2)),
  log_response = record(log(y) ~ log(a) + g, undo = exp),
  root_response = record(sqrt(y) ~ a + b, undo = function(root) root^2),
  slopes_by_group = record(y ~ b * west(g)),
  slopes_by_many = record(y ~ b * shop),
  two_numbers = record(y ~ year * a, same_anova = y ~ I(year - 2020) * a), # car loses six digits on raw years
  two_categories = record(y ~ g * h),
  curves_by_group = record(y ~ powers(b, 2) * h),
  three_way = record(y ~ a * b * h),
  slopes_without_main = record(y ~ g + g:b),
  product_alone = record(y ~ a:b),
  weighted = record(y ~ a + g, quote(w)),
  weighted_origin = record(y ~ 0 + a, quote(w)),
  inverse_square = record(y ~ b, quote(1 / b^2)),
  hc1 = record(y ~ a + b + g, vcov = hc("HC1")),
  hc3 = record(y ~ a + b + shop, vcov = hc("HC3")),
  weighted_hc3 = record(log(y) ~ b * west(g), quote(1 / b), hc("HC3"), undo = exp),
  clustered = record(y ~ gappy + b * h, clusters = "firm"),
  weighted_clustered = record(y ~ a + total + c + g, quote(w), clusters = "shop"),
  newey_west = record(y ~ a + g, vcov = hac(3)),
  weighted_newey_west = record(y ~ gappy + shop, quote(w), hac(7)),
  spline = record(y ~ ns(b, 4) + g),
  spline_origin = record(y ~ 0 + ns(a, 6)),
  two_splines = record(log(y) ~ ns(a, 1) + ns(as.numeric(day), 3), quote(w), hc("HC3"), undo = exp),
  splines_by_group = record(y ~ ns(a, 2) * h + b),
  spline_by_number = record(y ~ ns(b, 3) * a)
)

slopes <- function(model, contrasts, v = stats::vcov(model)) {
  list(estimate = drop(contrasts %*% coef(model)), std_error = sqrt(diag(contrasts %*% v %*% t(contrasts))))
}
by_group <- lm(y ~ b * g, data)
at <- mean(data$a) + sd(data$a) * -1:1
small <- lm(y ~ gappy + year, data)
large <- lm(y ~ gappy + factor(year) + g, data)
extra <- lm(y ~ gappy + year + g, data)
line <- lm(signal ~ dose, data, weights = 1 / dose^2)
lack <- anova(line, lm(signal ~ factor(dose), data, weights = 1 / dose^2))
inverse <- function(reading, m) {
  edge <- function(x, side) predict(line, list(dose = x), interval = "prediction", weights = m / x^2)[, side] - reading
  lapply(c(estimate = "fit", low = "upr", high = "lwr"), function(side) uniroot(edge, c(0.1, 99), side, tol = 1e-13)$root)
}
others <- list(
  group_slopes = slopes(by_group, cbind(0, 1, 0, 0, c(0, 1, 0), c(0, 0, 1)), vcovHC(by_group, "HC3")),
  number_slopes = slopes(lm(y ~ b * a, data), cbind(0, 1, 0, at)),
  nested = unname(unlist(anova(small, large)[2, c("Df", "F", "Pr(>F)")])),
  nested_hc3 = unname(unlist(linearHypothesis(extra, c("gnorth", "gwest"), white.adjust = "hc3")[2, c("Df", "F", "Pr(>F)")])),
  lack_of_fit = unname(unlist(lack[2, c("F", "Pr(>F)", "Df")])),
  tied_knots = unname(coef(suppressWarnings(lm(y ~ ns(pmin(pmax(a, 47), 58), 6), data)))),
  covariance = unname(vcovHC(lm(y ~ a + b * g, data, weights = w), "HC3")),
  inverse = list(inverse(30, 1), inverse(4, 3))
)
results <- list(new = new, models = models, others = others)
writeLines(toJSON(results, digits = NA, auto_unbox = TRUE, na = "null", dataframe = "columns"), "results.json")
