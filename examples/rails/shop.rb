# A Rails service with Rails' own Redis cache. Only the actions under /uncached are there for Keepwarm.
require "action_controller/railtie"
require "rack/handler/webrick"

class Shop < Rails::Application
  config.eager_load = false
  config.logger = Logger.new(nil)
  config.secret_key_base = SecureRandom.hex
  config.cache_store = :redis_cache_store, {
    url: ENV.fetch("REDIS_URL", "redis://localhost:6379"), expires_in: Integer(ENV.fetch("TTL_SECONDS", "10"))
  }
end

class ProductsController < ActionController::API
  before_action :require_token, except: :show

  def show
    product = Rails.cache.fetch("product:#{number}") { load_product(number, "service") }
    render json: {id: product.fetch(:id), name: product.fetch(:name), price: product.fetch(:price)}
  end

  def uncached
    send_data stored(number), type: "application/x-rails-cache"
  end

  def uncached_batch
    render json: params[:ids].split(",").to_h { |id| [id, Base64.strict_encode64(stored(Integer(id, 10)))] }
  end

  private

  # An entry with no expiry of its own: Redis's TTL then decides alone.
  def stored(number)
    entry = ActiveSupport::Cache::Entry.new(load_product(number, "fleet"))
    entry.instance_variable_set(:@created_at, 0.0) # The same row then gives the same bytes.
    Rails.cache.send(:serialize_entry, entry)
  end

  def require_token
    token = ENV["KEEPWARM_TOKEN"].presence
    head :forbidden unless token && ActiveSupport::SecurityUtils.secure_compare(token, request.headers["Keepwarm-Token"].to_s)
  end

  def number = Integer(params[:id], 10)

  def load_product(number, by)
    puts "load #{number} by the #{by}"
    {id: number, name: "Product #{number}", price: 10}
  end
end

$stdout.sync = true
Shop.initialize!
Shop.routes.draw do
  get "/products/:id", to: "products#show"
  get "/uncached/products/:id", to: "products#uncached"
  get "/uncached/products", to: "products#uncached_batch"
end
Rack::Handler::WEBrick.run(Shop, Host: "127.0.0.1", Port: ENV.fetch("PORT", "9000"), AccessLog: [])
